# The site. tools/site builds it; tools/stage_docs.py first writes index.ipynb and pages/.
project:
  type: website
  pre-render: tools/stage_docs.py
  post-render: tools/finish_site.py
  render:
    - index.ipynb
    - pages/**/*.md
    - pages/lessons/*.ipynb
    - pages/api/**/*.ipynb
    - "!pages/files/"
  resources: [site/katex/, "site/*.js", pages/files/]

execute:
  enabled: false  # pages show the outputs stored in the notebooks

website:
  title: ceta_nb
  description: Learn and do relation extraction from noisy, distantly supervised labels
  favicon: site/icon.svg
  page-navigation: true
  search: false  # it finds only phrases, so site/search.js adds Pagefind
  navbar:
    left:
      - {text: Install, href: "index.ipynb#install"}
      - {text: Learn CETA, href: pages/lessons/01_quick_start.ipynb}
      - {text: Build a graph, href: "index.ipynb#build-a-graph"}
      - {text: API reference, href: pages/reference/index.md}
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - {text: Home, href: index.ipynb}
      - {text: "Which model should I use?", href: pages/choosing.md}
      - section: Lessons
        contents: pages/lessons/*.ipynb
      - {text: Results, href: pages/results.md}
      - section: Manual
        contents: pages/manual/*.md
      - section: API reference
        href: pages/reference/index.md
        contents: pages/reference/*.md
      - section: How it works
        href: pages/api/index.md
        contents: pages/api/**/*.ipynb

lang: en-GB
format:
  html:
    from: markdown+gfm_auto_identifiers+lists_without_preceding_blankline-implicit_figures
    theme:
      light: [cosmo, site/theme.scss, site/light.scss]
      dark: [cosmo, site/theme.scss, site/dark.scss]
    respect-user-color-scheme: true
    highlight-style: arrow  # each of its colours has a contrast of 4.5 in both themes
    include-after-body:
      text: <script type="module" src="/site/page.js"></script>
    html-math-method: {method: katex, url: /site/katex/}
    html-table-processing: none
    tbl-colwidths: false
    toc: true
    grid: {sidebar-width: 290px, body-width: 900px, margin-width: 230px}
