// The parts of a flame graph's SVG that never change.
#ifndef ANALYSIS_FLAMEGRAPH_PAGE_H
#define ANALYSIS_FLAMEGRAPH_PAGE_H

// The style, the legend, the controls and the opening of the group that holds the boxes.
extern const char FLAME_GRAPH_TOP[];

// The end of that group, the script and the end of the document.
extern const char FLAME_GRAPH_BOTTOM[];

#endif
