"""One description of a report, and its HTML, Markdown and LaTeX. All of its strings are plain text."""
