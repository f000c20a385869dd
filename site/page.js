// What each page adds to Quarto's: search, contents on a phone, and downloads that know the site.
const site = new URL("..", import.meta.url).href;
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function addSearch() {
  const files = `${site}pagefind/pagefind-component-ui`;
  document.head.append(
    make("link", { rel: "stylesheet", href: `${files}.css` }),
    make("script", { src: `${files}.js` }),
  );
  document.body.append(make("pagefind-modal"));
  document.querySelector(".quarto-navbar-tools").prepend(make("pagefind-modal-trigger"));
  const followTheme = () => {
    const dark = document.body.classList.contains("quarto-dark");
    document.body.dataset.pfTheme = dark ? "dark" : "light";
  };
  new MutationObserver(followTheme).observe(document.body, { attributeFilter: ["class"] });
  followTheme();
}

// Quarto's own contents are in the margin, which a narrow screen lacks.
function addFoldedContents() {
  const headings = [...document.querySelectorAll("#TOC > ul > li > a")];
  if (!headings.length) return;
  const list = make("ul");
  for (const { hash, textContent } of headings) {
    list.appendChild(make("li")).append(make("a", { href: hash, textContent }));
  }
  const contents = make("details", { className: "contents" });
  contents.append(make("summary", { textContent: "On this page" }), list);
  document.querySelector("#title-block-header").after(contents);
}

// See tools/staging/downloads.py.
async function download(event) {
  event.preventDefault();
  const link = event.currentTarget;
  const response = await fetch(link.href);
  if (!response.ok) return location.assign(link.href);
  const notebook = (await response.text()).replaceAll("{{site}}", site);
  const href = URL.createObjectURL(new Blob([notebook], { type: "application/x-ipynb+json" }));
  make("a", { href, download: link.download }).click();
}

addSearch();
addFoldedContents();
document.querySelector("a.download")?.addEventListener("click", download);
for (const code of document.querySelectorAll(".with-address code")) {
  code.textContent = code.textContent.replaceAll("{{site}}", site);
}
