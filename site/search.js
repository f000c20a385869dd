// The search box. A public name leads the results, and Pagefind's index gives the rest.
import { make, site } from "./parts.js";

const MOST_PAGES = 15;
const plain = (text) => text.toLowerCase().normalize("NFD").replace(/[^\p{L}\p{N}\s]/gu, "");

async function load() {
  const [pagefind, names] = await Promise.all([
    import(`${site}pagefind/pagefind.js`),
    fetch(`${site}pages/files/names.json`).then((response) => response.json()),
  ]);
  await pagefind.options({ baseUrl: new URL(site).pathname, excerptLength: 18 });
  return { pagefind, names };
}

// `fit`, `ceta.fit` and `ceta_nb.fit()` all mean ceta.fit.
function entries(names, query) {
  const wanted = query.trim().toLowerCase().replace(/^ceta_nb\.|\(\)?$/g, "");
  return names
    .filter(({ name }) => `.${name.toLowerCase()}`.endsWith(`.${wanted}`))
    .map(({ name, address, summary }) =>
      result(site + address, name, make("p", { textContent: summary })));
}

// Pagefind shortens an unknown word until something matches, so it finds "x" for "xyzzy".
// We allow a word to lose only its last three letters, and never its first four.
async function pages(pagefind, query) {
  const stems = plain(query).split(/\s+/).map((word) => word.slice(0, Math.max(4, word.length - 3)));
  const { results } = await pagefind.search(query);
  const found = await Promise.all(results.slice(0, MOST_PAGES).map((each) => each.data()));
  return found.filter(({ content }) => {
    const text = plain(content);
    return stems.every((stem) => text.includes(stem));
  }).map(({ url, meta, excerpt, sub_results: parts }) => {
    const sections = parts
      .filter((part) => part.url.includes("#"))
      .sort((a, b) => b.locations.length - a.locations.length)
      .slice(0, 2)
      .map((part) => result(part.url, part.title, make("p", { innerHTML: part.excerpt })));
    const detail = sections.length ? make("ul", {}, ...sections) : make("p", { innerHTML: excerpt });
    return result(url, meta.title, detail);
  });
}

const result = (href, title, detail) => make("li", {}, make("a", { href }, title), detail);

export function addSearch() {
  const input = make("input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
  const close = make("button", { onclick: () => dialog.close() }, "Close");
  const [status, list] = [make("p", { role: "status" }), make("ul")];
  const dialog = make("dialog", { id: "search" }, make("header", {}, input, close), status, list);
  const open = () => dialog.showModal();
  document.body.append(dialog);
  document.querySelector(".quarto-navbar-tools").prepend(make("button", { onclick: open }, "Search"));

  let index;
  input.oninput = async () => {
    const query = input.value;
    let [found, note] = [[], ""];
    try {
      const { pagefind, names } = await (index ??= load());
      found = [...entries(names, query), ...(await pages(pagefind, query))];
      if (query.trim()) note = found.length ? `Results for ${query}` : `Nothing found for ${query}`;
    } catch {
      [index, note] = [undefined, "The search index could not be loaded."];
    }
    if (query != input.value) return; // a later search has begun
    status.textContent = note;
    list.replaceChildren(...found);
  };
  dialog.onclick = ({ target }) => {
    if (target == dialog || target.closest("a")) dialog.close();
  };
  dialog.onkeydown = (event) => {
    const stops = [input, ...list.querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key == "Enter" && event.target == input) stops[1]?.click();
    else if (event.key == "Escape") dialog.close();
    else return;
    event.preventDefault();
  };
  addEventListener("keydown", (event) => {
    if (dialog.open || event.key != (event.ctrlKey || event.metaKey ? "k" : "/")) return;
    event.preventDefault();
    open();
  });
}
