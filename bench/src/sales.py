"""Reads COUNT rows of CSV with pandas, and joins, groups and pivots them.

Usage: sales.py COUNT
"""

import io
import sys

import pandas


def make_csv(count: int) -> io.BytesIO:
    rows = (f"order-{n},customer {n * 7919 % 5003},r{n % 37},{n % 400 / 4}\n" for n in range(count))
    return io.BytesIO(("id,customer,region,price\n" + "".join(rows)).encode())


def main() -> None:
    orders = pandas.read_csv(make_csv(int(sys.argv[1])))
    orders["label"] = orders["customer"].str.upper()
    months = pandas.DataFrame({"month": range(12)})
    plan = orders.merge(months, how="cross")
    totals = plan.groupby(["region", "month"])["price"].sum().unstack()  # The peak is here.
    print(totals.shape, len(orders.to_dict("records")))


if __name__ == "__main__":
    main()
