# Point `target` at your project, then: superloop submit examples/batch.yaml --dry-run
budget: {max-cost: 40, max-calls: 100}  # for all the runs together

defaults:
  target: ../../shop  # a path starts at this file
  check: pytest -q

runs:
  - name: model
    goal: Add a Coupon model with a code, a percentage and an expiry date
    check: python -c "from shop.models import Coupon"  # as well as pytest

  - name: checkout
    goal: |
      Apply coupons at checkout.
      An expired coupon is refused with a message that gives its last day.
    needs: [model]
    workflow: review

  - name: backport
    goal: "Backport the fix for #412"
    base: 1.10
    max-calls: 5
