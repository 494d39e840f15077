// What Datasette's own pages of a trace do in the browser.

// Left open, the descriptions of a wide table's columns fill the screen before its first row.
for (const list of document.querySelectorAll("dl.column-descriptions")) {
  const folded = document.createElement("details");
  folded.appendChild(document.createElement("summary")).textContent = "What the columns mean";
  list.replaceWith(folded);
  folded.append(list);
}

for (const cause of window.profimportCauses ?? []) {
  const note = Object.assign(document.createElement("p"), { className: "message-warning" });
  note.textContent = cause;
  document.querySelector(".zero-results")?.before(note);
}

// Datasette suggests the first table of the alphabet.
const editor = document.querySelector("#sql-editor");
if (editor && document.querySelector(".profimport-overview")) {
  editor.defaultValue = "select name, self_percent, total_percent from profile_function limit 20";
}

// An overview is updated in place, since reloading would lose SQL that is being typed.
document.querySelectorAll(".profimport-overview").forEach(async (overview, position) => {
  for (let line; (line = overview.querySelector(".profimport-progress")); ) {
    await new Promise((resolve) => setTimeout(resolve, 500));
    const { busy, percent } = await (await fetch(line.dataset.url)).json();
    if (busy) {
      const bar = line.querySelector("progress");
      if (percent === null) bar.removeAttribute("value");
      else bar.value = percent;
      line.querySelector("span").textContent = percent === null ? "" : `${percent}%`;
    } else {
      const html = await (await fetch(location.href, { cache: "no-store" })).text();
      const page = new DOMParser().parseFromString(html, "text/html");
      overview.replaceChildren(...page.querySelectorAll(".profimport-overview")[position].children);
    }
  }
});
