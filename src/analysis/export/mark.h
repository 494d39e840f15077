// What tells our own exports from recordings.
#ifndef ANALYSIS_EXPORT_MARK_H
#define ANALYSIS_EXPORT_MARK_H

// Within the first 64 bytes of an export that could be taken for a recording. The fingerprints of
// the files that it was made from follow.
#define EXPORT_WORD "profimport"
#define EXPORT_MARK EXPORT_WORD " export of"

#endif
