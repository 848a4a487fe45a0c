"""Records as tables, files and figures. Names from users' files stay text in each."""
