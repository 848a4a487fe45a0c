"""Line charts. Matplotlib draws their files; the HTML page has hundreds, so it gets them as bare SVG."""
