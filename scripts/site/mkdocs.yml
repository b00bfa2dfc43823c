# The site of ./dev docs. hooks.py brings in the manual, and adds the API reference to `nav`.
site_name: Cubist
docs_dir: pages
site_dir: ../../build/docs
hooks: [hooks.py]
strict: true

nav:
  - Overview: README.md
  - Manual:
      - Getting started:
          - docs/install.md
          - docs/tutorial.md
          - docs/python-tutorial.md
          - docs/python.md
          - docs/examples.md
          - docs/from-cuda.md
          - docs/glossary.md
      - Writing kernels:
          - docs/language.md
          - docs/simulation.md
          - docs/semantics.md
          - docs/math.md
          - docs/tiles.md
          - docs/hopper.md
          - docs/cpu.md
      - The library:
          - docs/kernels.md
          - docs/matrices.md
          - docs/attention.md
          - docs/quantization.md
          - docs/convolution.md
          - docs/fft.md
          - docs/collectives.md
      - Running:
          - docs/runtime.md
          - docs/graphics.md
          - docs/devices.md
          - docs/features.md
          - docs/tuning.md
          - docs/caching.md
          - docs/exporting.md
      - Tools and speed:
          - docs/debugging.md
          - docs/profiling.md
          - docs/command-line.md
          - docs/performance.md
      - The project:
          - docs/compatibility.md
          - CHANGELOG.md
          - CONTRIBUTING.md
          - docs/development.md
          - docs/architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # it would come from a CDN
  icon: {logo: material/cube-outline}
  features: [navigation.tabs, navigation.sections, navigation.indexes, navigation.footer, toc.follow]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}
extra_css: [style.css]
extra:
  generator: false
  # hooks.py writes it. With this name, the offline plug-in does not load its own from a CDN.
  polyfills: [search/iframe-worker.js]

plugins:
  - offline
  # split-K, mma.sync and plane_sum stay whole words.
  - search:
      separator: '[\s,;:!?=&*/|(){}\[\]<>"`]+|\.(?!\w)|&[a-z]+;'
      pipeline: []  # `all` and `any` are names, not stop words

markdown_extensions:
  - attr_list
  - md_in_html
  - tables
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # as on GitHub
