#include "builder/timeline/arguments.h"

// `at` is the opening quote.
static const char *past_string(const char *at) {
  for (at++; *at && *at != '"'; at++) at += *at == '\\' && at[1];
  return at + (*at != 0);
}

// Finds an object's next member, from its key to the end of its value.
static bool next_member(const char **unread, span *member) {
  const char *start = strchr(*unread, '"'), *at = start;
  if (!start) return false;
  for (size_t depth = 0; *at && (depth || (*at != ',' && *at != '}'));) {
    depth += *at == '{' || *at == '[';
    depth -= depth && (*at == '}' || *at == ']');
    at = *at == '"' ? past_string(at) : at + 1;
  }
  *member = (span){start, (size_t)(at - start)};
  *unread = at;
  return true;
}

static uint32_t key_of(strings *pool, span member) {
  return string_id(intern(pool, member.at, (size_t)(past_string(member.at) - member.at)));
}

static void append(text *json, span member) {
  text_puts(json, json->count ? "," : "{");
  text_append(json, member.at, member.size);
}

const char *arguments_merge(strings *pool, text *scratch, const char *earlier, const char *later) {
  if (!earlier || !later || earlier == later) return earlier ? earlier : later;
  map replaced = {0};
  span member;
  for (const char *at = later; next_member(&at, &member);) {
    map_put(&replaced, key_of(pool, member), 0, 0);
  }
  scratch->count = 0;
  for (const char *at = earlier; next_member(&at, &member);) {
    if (map_get(&replaced, key_of(pool, member), 0) == NO_ID) append(scratch, member);
  }
  for (const char *at = later; next_member(&at, &member);) append(scratch, member);
  map_free(&replaced);
  text_puts(scratch, scratch->count ? "}" : "{}");
  return intern(pool, scratch->items, scratch->count);
}
