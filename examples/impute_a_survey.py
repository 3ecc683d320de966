"""For the statistician: complete a survey file. It writes two files in the current folder."""

from pathlib import Path

import pmmbridge as pb

imp = pb.impute(
    Path(__file__).with_name("survey.csv"),
    ["Income", "Cholesterol", "Drinks"],
    design=pb.Design(weight="Weight", strata="Stratum", psu="PSU"),
    id="ID",
    missing_codes={"Drinks": [99]},
)
print(imp, imp.mean(), imp.quantile("Income", 0.5, by="Sex"), sep="\n\n")
imp.write("completed.rds")
imp.report("report.html")
