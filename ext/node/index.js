// Profiler traces as SQLite tables, for better-sqlite3 and node:sqlite. index.d.ts has the API.
"use strict";

const { join, resolve } = require("node:path");

const literal = (text) => `'${text.replaceAll("'", "''")}'`;
const identifier = (name) => `"${name.replaceAll('"', '""')}"`;
const exists = (db, sql, ...parameters) => db.prepare(sql).get(...parameters) !== undefined;

// The extension would take a relative path from the folder of a stored database.
const absolute = (path) => resolve(path);
const folders = (list) => list.join(":").split(":").filter(Boolean).map(absolute).join(":");
const absoluteJit = (text) => text.replace(/^(\d+=)?(.*)/s, (_, pid = "", path) => pid + absolute(path));

// The option's text, once for each time that it is to be given.
function optionValues(option, value) {
  if (!/^\w+$/.test(option)) throw new TypeError(`${option} is not the name of an option`);
  const texts = [value ?? []].flat().map((each) => String(typeof each === "boolean" ? +each : each));
  if (!texts.length || (option === "symbols" && value === "none")) return texts;
  if (option === "symbols" || option === "source") return [folders(texts)];
  if (option === "kallsyms") return texts.map(absolute);
  return option === "jit" ? texts.map(absoluteJit) : texts;
}

function loadablePath() {
  return join(__dirname, "lib", "profimport.so");
}

function load(db) {
  if (exists(db, "SELECT 1 FROM pragma_module_list WHERE name = 'profimport'")) return;
  // Without its suffix, SQLite's message names a missing library instead of profimport.so.so.
  db.loadExtension(loadablePath().replace(/\.so$/, ""));
}

function attach(db, path, { schema = "temp", name = "trace", ...options } = {}) {
  load(db);
  const words = [path].flat().map((each) => literal(absolute(each)));
  for (const [option, value] of Object.entries(options)) {
    words.push(...optionValues(option, value).map((text) => `${option}=${literal(text)}`));
  }
  const isNew =
    schema.toLowerCase() !== "temp" &&
    !exists(db, "SELECT 1 FROM pragma_database_list WHERE name = ? COLLATE NOCASE", schema);
  if (isNew) db.exec(`ATTACH ':memory:' AS ${identifier(schema)}`);
  try {
    const table = `${identifier(schema)}.${identifier(name)}`;
    db.exec(`CREATE VIRTUAL TABLE ${table} USING profimport(${words.join(", ")})`);
  } catch (error) {
    if (isNew && !db.inTransaction && !db.isTransaction) db.exec(`DETACH ${identifier(schema)}`);
    throw error;
  }
}

module.exports = { attach, load, loadablePath };
