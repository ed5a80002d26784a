// The page reads well without this. It opens what a link leads to, and ties pseudocode to its instructions.

function centre(element) {
  const pane = element.closest(".pane");
  const outer = pane.getBoundingClientRect();
  const inner = element.getBoundingClientRect();
  pane.scrollTop += inner.top + inner.height / 2 - outer.top - outer.height / 2;
  if (pane.matches(".graph")) pane.scrollLeft += inner.left + inner.width / 2 - outer.left - outer.width / 2;
}

function showMarks(card) {
  for (const pane of card.querySelectorAll(".pane")) {
    const first = pane.querySelector(".marked") ?? pane.querySelector(".node");
    if (first) centre(first);
  }
}

function follow(anchor) {
  const card = document.getElementById(anchor.slice(1));
  if (!card?.matches("details")) return;
  card.open = true;
  card.scrollIntoView();
}

function pair(line) {
  const listing = line.closest(".listing");
  const addresses = new Set(line.dataset.at.split(" ").filter(Boolean));
  for (const pane of listing.querySelectorAll(".pane")) {
    const isOwn = pane.contains(line);
    for (const other of pane.children) {
      const shares = !isOwn && other.dataset.at.split(" ").some((address) => addresses.has(address));
      other.classList.toggle("paired", other === line || shares);
    }
    const first = pane.querySelector(".paired");
    if (first && !isOwn) centre(first);
  }
}

document.addEventListener("click", ({ target }) => {
  const link = target.closest("a");
  const line = target.closest(".listing [data-at]");
  if (link) follow(link.getAttribute("href"));
  if (line) pair(line);
});
document.addEventListener("toggle", ({ target }) => target.open && showMarks(target), true);
addEventListener("hashchange", () => follow(location.hash));
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((card) => (card.open = true)));
document.querySelectorAll("details[open]").forEach(showMarks);
follow(location.hash);
