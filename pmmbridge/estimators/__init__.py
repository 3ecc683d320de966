"""Estimators under nonresponse. Each gives per-unit linear terms; `variance` does the rest."""
