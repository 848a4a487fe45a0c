"""Every threshold of `auto`, with its reason. The first shares of its tasks are in `portfolio`."""

# The scheduler. Its times are shares of the run so far, so a faster machine does the same, sooner.
TURN = 0.02
"""Of the work so far: short beside the run, so that no task waits long."""
SHORTEST_TURN_SECONDS = 0.004
"""A switch refills the processor's caches, which should cost little beside a turn. It sets no share."""
QUIET_SECONDS = 0.02
"""A few of Python's switches. Tasks that set up sooner would keep a quick proof from the interpreter."""
TRIAL = 0.3
"""A task is judged each time the work so far has grown by this share, so about three times a doubling."""
LEAST_SHARE, LEADING_SHARE = 0.12, 2
"""A search keeps so much of its first share, as a slow starter may yet win. The best has at least so much."""
LONGEST_OPENING, LATEST_PROOF = 0.3, 0.15
"""Of the time limit. The first round may be a poor choice; and even a short run owes its user a bound."""
OWED_BOUND = 0.4
"""Of the time limit: the most that goes into a first bound with nothing yet to show for it."""
FEWEST_OPENING_ROUNDS = 8
"""In a run with time for fewer first rounds, a proof would hardly finish setting up."""
STALE = 4
"""Once the run is this many times as long as at the last gain, the first shares are the better guess."""
GOOD_PACE, FIRST_PACE = 0.5, 0.5
"""A proof at full pace cuts its gap by e to this power when it doubles its work. Its pace starts here."""
BRANCHABLE_GAP = 8
"""Branching takes time exponential in the gap, counted in a variable's mean cost. Hope fades beyond this."""
LEAST_HOPE, GAINING_HOPE = 0.1, 0.4
"""Even a hopeless proof gives a bound that users want; and the share of its hope while searches gain."""
SMALLER_CORE, LARGER_TABLES = 0.7, 4
"""Searches start afresh on a core with at most this share of the labels, and this many times the entries."""
HUB = 4
"""A variable with this many times the mean degree, beside one in so many others, stands in for fields."""

# Elimination, in entries of its buckets.
QUICK_OPERATIONS = 4e6
"""As cheap as starting the other tasks."""
OPENING_OPERATIONS, STALLED_OPERATIONS = 300, 1e4
"""For each label: as cheap as finding the order, and as the sweeps that it takes to stall."""
OPERATIONS_PER_ENTRY = 8
"""For each entry of the tables: as cheap as one sweep."""
OPERATIONS_PER_NODE, NODES_AHEAD = 2e6, 50
"""In place of branching: as cheap as the nodes so far and, at the root, as a small tree."""
MOST_OPERATIONS = 6e8
"""2.4 GB of messages."""
MOST_CHECKABLE_OPERATIONS, MOST_CHECKABLE_BUCKET = 1e8, 1 << 24
"""Seconds of work for the checker, and a quarter of the bucket that it refuses."""
OPENING_SETUPS = 15
"""Times the reading of the model. With less time, elimination could end with no answer at all."""
MOST_GAMBLED, SURE_WIDTH = 20_000, 6
"""On more variables a failed search for an order delays the first answer, so the balls must be this thin."""
PROBE_NODES, PROBE_RADIUS = 1000, 12
"""A ball that shows whether a graph is wide. In the plane it takes a larger radius to hold so many."""

# Simplification.
WORTHWHILE = 0.02
"""A step that removes a smaller share of the labels does not pay for rebuilding the graph."""
STILL_SHRINKING = 0.8
"""A pass that leaves more of the entries than this is the last."""
PAIRWISE_BUCKET, GENERAL_BUCKET = 1 << 14, 1 << 8
"""Of low-degree elimination. A pairwise graph stays pairwise, so its tables cannot compound."""
TIGHTENING_BUCKETS, TIGHTENED_ENTRIES = (1 << 7, 1 << 10, 1 << 13), 4e6
"""Tried in turn, as each makes sweeps dearer. A certificate goes without the last."""
CHEAP_READ = 1 << 22
"""Entries. Shared tables can hold far more than a sweep reads, so past this they are seldom read whole."""

# Bounding. A bound has stalled when doubling its work closes less than this share of the gap.
ROOT_PATIENCE, PATIENCE = 0.02, 0.2
"""Of dual ascent: where it serves the whole tree, and where branching or cycles come next."""
ROOT_CYCLE_PATIENCE, CYCLE_PATIENCE = 0.1, 0.15
"""Of cycle inequalities, over the last third of their rounds."""
FIRST_SWEEPS, MOST_SWEEPS = 4, 1 << 14
"""Before the first look at the bound, twice as many at the root; and before it counts as stalled anyway."""
CYCLE_LOOK, FEWEST_CYCLE_ROUNDS, MOST_CYCLE_ROUNDS = 4, 16, 4096
"""A look costs about a round. The pool needs the fewest to fill, and half as many again at the root."""
WORTH_DROPPING = 0.2
"""The share of the labels that makes it better to shrink the problem now than to go on raising its bound."""
PROXIMAL_STEP = 15.0
"""In units of one over the typical coupling."""
FEWEST_STEPS, MOST_STEPS, WORK_PER_CYCLE = 8, 128, 12
"""Of a round. Between these they balance its search for cycles, in whose units a step costs so much."""
STILL = 1e-9
"""In that step's units. A cycle whose links have all moved less sits out a round."""
USUAL_REACH, FIRST_REACH, LONGEST_REACH = 5, 6, 600
"""Of that search, in edges. It costs the square of its reach, so only a few go far."""
LEAST_EFFORT = 0.1
"""Of the search from an edge with no slack, beside one with the mean slack."""
MOST_CYCLE_FACTORS = 500_000
"""Beyond this the pool takes gigabytes."""
FEWEST_FUSED = 500
"""Variables. Cuts pay on large graphs; on smaller ones recombination does the same exactly."""
FIRST_NARROWING, MOST_UNDECIDED = 32, 0.25
"""Sweeps, after which an image's dual has decided most of it; and the share that is no smaller a problem."""
FEWEST_NARROWED = 4000
"""Spins. On fewer, a region with its margin is most of the graph."""
IMAGE_MARGIN, CYCLE_MARGIN = 4, 8
"""Edges around an undecided variable. Cycles that leave a region give its rim no stiffness."""
PULL, PULL_PASSES = 16, 4
"""From how many edges away, and how often, an image's preferences are drawn to a region's rim."""
GROWTHS, REGION_NODES = 2, 8
"""At first: how often regions are proved and widened, and the nodes of each, which grow by this factor."""
DOUBT = 0.05
"""Of the gap. Labels whose bounds are this close count as undecided."""
MOST_DEPTH = 200
"""No deeper tree would finish, and Python's stack holds this one."""
DENSE_SPINS = 50
"""So few are often searched through before `sdp` has bounded them, above all under penalties."""
DENSE_DEGREE, MOST_SDP_SPINS = 10, 50_000
"""From this degree the cycle relaxation costs more than it prunes. More make `sdp`'s factor too dense."""
MOST_CPSAT_ENTRIES = 1_000_000
"""Its program has a column for each."""
CPSAT_ROUND = 16
"""Times the work so far, on a core of its own. It cannot pause, and each round starts afresh."""

# Search.
FIRST_PARENTS, FEWEST_PARENTS, MOST_PARENTS = 5, 4, 8
"""Of a recombination. More gain more, as long as their mixture can still be solved exactly."""
REGION_BUCKET, SPIN_BUCKET = 1 << 14, 1 << 13
"""Tables of this size stay in the processor's cache."""
REGION_PIECE, REGION_ENTRIES = 20_000, 1 << 24
"""Variables solved in one call, which keeps each call short; and the room for their tables."""
THIN_STRIPS, STRIP_TRIES = 20, 8
"""Strips that average fewer nodes, and under √n / 3, in so many sweeps show a graph without bands."""
STRIP_DEGREE = 12
"""A denser graph has no strips of bandwidth 8."""
FIRST_ANNEAL, QUENCH = 30, 6
"""Sweeps: the shortest anneal that outweighs its set-up, and as many as a descent takes."""
FIRST_GROWTH, FAST_GROWTH, SLOW_GROWTH = 4, 2, 1.04
"""Of anneals: while short; while each beats all recombination; and otherwise, so that many are of a kind."""
LONG_ANNEAL, MOST_ANNEAL = 400, 1e8
"""Sweeps: enough to pay for a recombination, or for 32 replicas of spins twice as many; and the most."""
FIRST_REHEAT, REHEAT_GROWTH = 150, 1.2
"""Sweeps of the best spins' reheats: about what mixing the replicas in costs, then a sixth of all so far."""
REHEAT_PATIENCE, LONGEST_REHEAT = 0.5, 3000
"""Of an anneal's sweeps, that reheats of its result may fail for. Beyond the longest, two do better."""
FIRST_REGION_BUCKET = 1 << 8
"""Regions of this width cost no more than finding their order. They widen when they gain nothing."""
ANNEAL_SHARE = 0.88
"""Of the time left. The rest is for exact regions to mend what heat has left."""
