# Python and Java come from conda-forge. The Python packages come from the lock file that .venv
# uses, so both routes give the same versions.
name: joinlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - openjdk=17
  - pip
  - pip:
      - -r requirements.lock
      - -e .
