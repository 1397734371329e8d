"""Networks in the files of other programs, and in experts' workbooks."""
