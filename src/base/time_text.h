// Times and durations as people and logs write them. No result depends on the locale or on the
// machine's time zone. None of these needs an attempt.
#ifndef BASE_TIME_TEXT_H
#define BASE_TIME_TEXT_H

#include "base/types.h"

enum { NS_PER_SECOND = 1000000000 };

// A date with a time, such as 2024-05-06T07:08:09.5Z, 2024/05/06 09:08:09 +02 or
// 06/May/2024:07:08:09 +0000. It is in UTC unless it has a zone. False for 05/06/2024, which may be
// in May or in June.
bool time_of_day_parse(const char *text, int64_t *unix_ns);

// The same, for a caller that can tell which of those is meant.
typedef enum { DAY_FIRST, MONTH_FIRST } date_order;
bool time_of_day_parse_as(const char *text, date_order order, int64_t *unix_ns);

// Such as 250ms, 2 min or 1.5, which is in seconds. Never negative.
bool duration_parse(const char *text, int64_t *ns);

// The same, where a number without a unit counts `unit_ns`. If that is 0, it must have one.
bool duration_parse_in(const char *text, int64_t unit_ns, int64_t *ns);

// As programs print one: 1m2.5s, PT1M2.5S, or if `allows_clock` 0:01:02.5. Not 01:02, which may
// have hours or seconds.
bool duration_parse_in_parts(const char *text, bool allows_clock, int64_t *ns);

// The nanoseconds of a unit such as "ms" or "Seconds", or 0.
int64_t time_unit_ns(const char *name);

#endif
