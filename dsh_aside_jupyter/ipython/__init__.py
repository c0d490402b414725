"""The home in a kernel or a script: magics, the anywidget, and the recorder of cells."""
