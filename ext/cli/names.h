// The names of functions and files, as short as a table needs them unless --wide is given.
#ifndef CLI_NAMES_H
#define CLI_NAMES_H

#include "analysis/short_name.h"
#include "request.h"

static inline const char *function_label(const request *r, const char *name) {
  if (r->wide || !name) return name;
  text label = {0};
  short_name(&label, name);
  return label.items;
}

static inline const char *file_label(const request *r, const char *path) {
  return r->wide || !path || !*base_name(path) ? path : base_name(path);
}

#endif
