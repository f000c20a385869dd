// What each page adds to Quarto's: search, contents on a phone, and downloads that know the site.
import { make, site } from "./parts.js";
import { addSearch } from "./search.js";

const addressed = (text) => text.replaceAll("{{site}}", site);

// Quarto's own contents are in the margin, which a narrow screen lacks.
function addFoldedContents() {
  const items = [...document.querySelectorAll("#TOC > ul > li > a")].map(({ hash, textContent }) =>
    make("li", {}, make("a", { href: hash, textContent })));
  if (!items.length) return;
  const parts = [make("summary", {}, "On this page"), make("ul", {}, ...items)];
  document.querySelector("#title-block-header").after(make("details", { className: "contents" }, ...parts));
}

// The browser itself keeps a link's target below the top bar, once it knows the bar's height.
// Quarto does so only within a page, and would now do it a second time.
function keepTargetsInView() {
  const bar = document.querySelector("#quarto-header");
  const measure = () => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`);
  new ResizeObserver(measure).observe(bar);
  measure();
  addEventListener("hashchange", (event) => event.stopImmediatePropagation());
}

// The link leads to a finished copy, however it is saved. See tools/staging/downloads.py.
async function offerDownload(link) {
  const response = await fetch(link.dataset.lesson);
  if (!response.ok) return link.remove();
  const notebook = addressed(await response.text());
  link.href = URL.createObjectURL(new Blob([notebook], { type: "application/x-ipynb+json" }));
  link.onclick = link.onauxclick = (event) => { // a new tab would lose the file's name
    if (event.button > 1) return;
    event.preventDefault();
    make("a", { href: link.href, download: link.download }).click();
  };
}

addSearch();
addFoldedContents();
keepTargetsInView();
document.querySelectorAll("a.download").forEach(offerDownload);
for (const code of document.querySelectorAll(".with-address code")) {
  code.textContent = addressed(code.textContent);
}
