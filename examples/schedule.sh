#!/bin/sh
# Run this once, in the repository to work on. `superloop schedule list` shows the next times.
superloop schedule add nightly-warnings '30 2 * * 1-5' \
    'Fix the deprecation warnings that the tests print, without changing behaviour' \
    --timezone Europe/Berlin \
    --check 'pytest -q -W error::DeprecationWarning' \
    --max-cost 5 --deadline 4h --priority low
