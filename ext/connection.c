#include "connection.h"

#include <limits.h>
#include <unistd.h>

enum { ARGV_SCHEMA = 1, ARGV_NAME, ARGV_FIRST };

// The working directory at the CREATE of a table that has no database file. SQLite connects such a
// table again whenever it reloads the schema, and the directory may have changed by then.
typedef struct origin {
  struct origin *next;
  char *table, *folder;
} origin;

struct connection {
  sqlite3 *db;
  int references;
  handle *handles;
  origin *origins;
};

struct handle {
  region *memory;
  connection *connection;
  handle *next;
  int references;
  trace_request request;
  failure fault;  // Of the arguments.
  uint64_t file_size;
  shared_trace *newest;
  snapshot *snapshots;
};

connection *connection_create(sqlite3 *db) {
  connection *c = sqlite3_malloc(sizeof *c);
  if (c) *c = (connection){.db = db, .references = 1};
  return c;
}

connection *connection_retain(connection *c) {
  c->references++;
  return c;
}

void connection_release(connection *c) {
  if (--c->references) return;
  for (origin *o = c->origins, *next; o; o = next) {
    next = o->next;
    sqlite3_free(o->table);
    sqlite3_free(o->folder);
    sqlite3_free(o);
  }
  sqlite3_free(c);
}

// Made, without a folder, if it is new. NULL when out of memory.
static origin *origin_of(connection *c, const char *schema, const char *name) {
  char *table = sqlite3_mprintf("%Q.%Q", schema, name);
  if (!table) return NULL;
  origin *o = c->origins;
  while (o && sqlite3_stricmp(o->table, table) != 0) o = o->next;
  if (!o && (o = sqlite3_malloc(sizeof *o))) {
    *o = (origin){c->origins, table, NULL};
    return c->origins = o;
  }
  sqlite3_free(table);
  return o;
}

static bool set_origin(origin *o, const char *folder) {
  char *copy = o ? sqlite3_mprintf("%s", folder) : NULL;
  if (!copy) return false;
  sqlite3_free(o->folder);
  o->folder = copy;
  return true;
}

bool handle_rename(handle *h, const char *schema, const char *name) {
  return set_origin(origin_of(h->connection, schema, name), h->request.base);
}

typedef struct {
  connection *connection;
  int argc;
  const char *const *argv;
  bool creating;
  handle *opened;
} opening;

static const char *base_folder(const opening *o) {
  const char *database = sqlite3_db_filename(o->connection->db, o->argv[ARGV_SCHEMA]);
  if (database && *database == '/') {
    return mem_printf("%.*s", (int)(base_name(database) - database), database);
  }
  origin *known = origin_of(o->connection, o->argv[ARGV_SCHEMA], o->argv[ARGV_NAME]);
  if (!known || o->creating || !known->folder) {
    char folder[PATH_MAX];
    if (!set_origin(known, getcwd(folder, sizeof folder) ? folder : ".")) fail_memory();
  }
  return mem_printf("%s", known->folder);
}

static void parse_arguments(void *context) {
  opening *o = context;
  handle *h = o->opened = mem_alloc(1, sizeof *h);
  h->memory = current_region();
  h->connection = o->connection;
  trace_request *request = &h->request;
  request->base = base_folder(o);
  request->count = o->argc - ARGV_FIRST;
  const char **arguments = mem_alloc((size_t)request->count, sizeof *arguments);
  for (int i = 0; i < request->count; i++) arguments[i] = mem_printf("%s", o->argv[ARGV_FIRST + i]);
  request->arguments = arguments;
  options_parse(&request->parsed, request->base, request->count, arguments);
  struct stat status;
  if (stat(request->parsed.path, &status) == 0) h->file_size = (uint64_t)status.st_size;
}

handle *handle_open(connection *c, int argc, const char *const *argv, bool creating) {
  opening o = {c, argc, argv, creating, NULL};
  region *memory = region_create();
  failure why = {FAIL_MEMORY, ""};
  if (memory) attempt(memory, parse_arguments, &o, &why);
  if (why.code == FAIL_MEMORY) {
    region_destroy(memory);
    return NULL;
  }
  handle *h = why.code == FAIL_NONE ? c->handles : NULL;
  while (h && (h->fault.code || !options_equal(&h->request.parsed, &o.opened->request.parsed))) {
    h = h->next;
  }
  if (h) {
    region_destroy(memory);
  } else {
    h = o.opened;
    h->fault = why;
    h->next = c->handles;
    c->handles = h;
    connection_retain(c);
  }
  h->references++;
  return h;
}

void handle_close(handle *h) {
  if (!h || --h->references) return;
  handle **link = &h->connection->handles;
  while (*link != h) link = &(*link)->next;
  *link = h->next;
  shared_release(h->newest);
  connection_release(h->connection);
  region_destroy(h->memory);
}

uint64_t handle_file_size(const handle *h) { return h->file_size; }

static int running_statements(sqlite3 *db) {
  int count = 0;
  for (sqlite3_stmt *s = NULL; (s = sqlite3_next_stmt(db, s));) count += sqlite3_stmt_busy(s) != 0;
  return count;
}

static bool refresh(handle *h, failure *why) {
  if (h->fault.code) return *why = h->fault, false;
  if (h->newest && shared_is_current(h->newest)) return true;
  shared_release(h->newest);
  h->newest = shared_acquire(&h->request, why);
  return h->newest;
}

// SQLite does not say which statement opens a cursor. But a statement keeps its cursors until it
// ends, and one that starts beside others raises their number.
snapshot *snapshot_take(handle *h, failure *why) {
  int statements = running_statements(h->connection->db);
  snapshot *taken = NULL;
  for (snapshot *s = h->snapshots; s && s->statements >= statements; s = s->next) taken = s;
  if (!taken) {
    if (!refresh(h, why)) return NULL;
    taken = sqlite3_malloc(sizeof *taken);
    if (!taken) return why->code = FAIL_MEMORY, NULL;
    *taken = (snapshot){shared_retain(h->newest), h, h->snapshots, 0, statements, 0};
    h->snapshots = taken;
  }
  taken->cursors++;
  return taken;
}

void snapshot_drop(snapshot *s) {
  if (!s || --s->cursors) return;
  snapshot **link = &s->owner->snapshots;
  while (*link != s) link = &(*link)->next;
  *link = s->next;
  shared_release(s->parse);
  sqlite3_free(s);
}

typedef struct {
  sqlite3 *db;
  sqlite3_stmt *query;
} probe;

// A progress handler runs only between SQLite's own instructions, so give it some.
static bool stop_requested(void *host) {
  static const char BUSY_WORK[] =
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100) "
      "SELECT 1 FROM n WHERE i = 0";
  probe *p = host;
  int result = p->query ? SQLITE_OK : sqlite3_prepare_v2(p->db, BUSY_WORK, -1, &p->query, NULL);
  if (result == SQLITE_OK) result = sqlite3_step(p->query);
  sqlite3_reset(p->query);
  return result == SQLITE_INTERRUPT;
}

bool snapshot_run(snapshot *s, work_fn *work, void *context, failure *why) {
  probe p = {s->owner->connection->db, NULL};
  interrupter interrupt = {stop_requested, &p, s->next_look_ms};
  bool done = shared_run(s->parse, &interrupt, work, context, why);
  s->next_look_ms = interrupt.next_ms;
  if (p.query) sqlite3_finalize(p.query);
  return done;
}

bool attempt_for(sqlite3 *db, region *memory, work_fn *work, void *context, failure *why) {
  probe p = {db, NULL};
  bool done =
      attempt_interruptible(memory, &(interrupter){stop_requested, &p, 0}, work, context, why);
  if (p.query) sqlite3_finalize(p.query);
  return done;
}

int handle_report(const handle *h, const failure *why, char **message) {
  sqlite3_free(*message);
  *message = NULL;
  if (why->code == FAIL_MEMORY) return SQLITE_NOMEM;
  if (why->code == FAIL_INTERRUPTED) return SQLITE_INTERRUPT;
  const char *path = h->request.parsed.path;
  char *rest = *message = sqlite3_mprintf("%s: %s", path ? path : "profimport", why->message);
  if (!rest) return SQLITE_NOMEM;
  // Bindings raise errors of their own on a message that is not UTF-8.
  while (*(rest += utf8_prefix(rest, strlen(rest)))) *rest = '?';
  // Not SQLITE_IOERR, which would roll back the user's transaction.
  return SQLITE_ERROR;
}
