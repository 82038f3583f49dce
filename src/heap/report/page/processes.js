// The table of processes, for a run that had several. The largest come first.

const PROCESSES_AT_FIRST = 10;
const PROCESS_COLUMNS = { Allocated: "bytes", Peak: "peak", Mapped: "mapped", Resident: "rss", Lost: "lost" };

function showProcesses(processes) {
  byId("processes").hidden = processes.length < 2;
  const columns = Object.entries(PROCESS_COLUMNS).filter(([, key]) => processes.some((each) => each[key]));
  const row = (process) => element("tr", {},
    element("td", {}, element("code", {}, process.name), " ",
            element("span", { className: "place" }, process.end)),
    ...columns.map(([title, key]) => element("td", { className: "number", "data-title": title },
                                             process[key] ? inBytes(process[key]) : "–")));
  const addRows = (count) => {
    const shown = byId("process-rows").children.length;
    byId("process-rows").append(...processes.slice(shown, shown + count).map(row));
    byId("more-processes").hidden = shown + count >= processes.length;
  };
  byId("process-count").value = grouped(processes.length);
  byId("process-columns").append(element("th", {}, "Process"),
                                 ...columns.map(([title]) => element("th", { className: "number" }, title)));
  byId("more-processes").onclick = () => addRows(ROWS_AT_ONCE);
  addRows(PROCESSES_AT_FIRST);
}
