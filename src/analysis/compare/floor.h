// The least growth that fails a gate unless another is given, as a percentage of the run.
#ifndef ANALYSIS_FLOOR_H
#define ANALYSIS_FLOOR_H

#define USUAL_FLOOR 1.0

#endif
