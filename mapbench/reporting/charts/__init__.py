"""Line charts, laid out once as plain marks and then written as SVG or PNG.

A report has a chart for every instance, which is too many for matplotlib to draw quickly.
"""
