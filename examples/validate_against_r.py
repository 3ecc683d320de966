"""For the validator: run both languages on one file. It needs the `r` extra, which installs R."""

from pathlib import Path

from pmmbridge import r

table = r.compare(Path(__file__).with_name("sample.rds"), ["Reg", "PMM1", "GAM"])
print(table.to_string(index=False))
raise SystemExit(int(table["first_difference"].notna().any()))
