// Hands each file to a worker, so that a large bundle does not freeze the page.

const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
/** @type {HTMLLIElement[]} */
const rows = [];

/** @param {Iterable<File>} files */
function verify(files) {
  for (const file of files) {
    const row = document.createElement("li");
    row.append(Object.assign(document.createElement("strong"), { textContent: file.name }), ": verifying…");
    document.getElementById("results").prepend(row);
    worker.postMessage({ index: rows.push(row) - 1, file });
  }
}

worker.onmessage = ({ data: { index, outcome, detail } }) => {
  rows[index].className = outcome;
  rows[index].lastChild.textContent = `: ${outcome}. ${detail}`;
};

document.getElementById("files").onchange = ({ target }) => {
  verify(target.files);
  target.value = "";
};
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  verify(event.dataTransfer.files);
};
