# The site. tools/site builds it; tools/stage_docs.py first writes index.ipynb and pages/.
project:
  type: website
  pre-render: tools/stage_docs.py
  render:
    - index.ipynb
    - pages/**/*.md
    - pages/lessons/*.ipynb
    - pages/api/**/*.ipynb
    - "!pages/files/"
  resources: [site/katex/, pages/files/]

execute:
  enabled: false  # pages show the outputs stored in the notebooks

website:
  title: ceta_nb
  description: Learn and do relation extraction from noisy, distantly supervised labels
  favicon: site/icon.svg
  page-navigation: true
  search: {location: sidebar, type: overlay}
  sidebar:
    style: docked
    collapse-level: 2
    contents:
      - {text: Home, href: index.ipynb}
      - section: Lessons
        contents: pages/lessons/*.ipynb
      - {text: Results, href: pages/results.md}
      - section: Manual
        contents: pages/manual/*.md
      - section: API reference
        href: pages/api/index.md
        contents: pages/api/**/*.ipynb

lang: en-GB
language: {code-links-title: This notebook}
format:
  html:
    from: markdown+gfm_auto_identifiers+lists_without_preceding_blankline-implicit_figures
    theme: [cosmo, site/theme.scss]
    highlight-style: github
    html-math-method: {method: katex, url: /site/katex/}
    html-table-processing: none
    tbl-colwidths: false
    toc: true
    grid: {sidebar-width: 290px, body-width: 900px, margin-width: 230px}
