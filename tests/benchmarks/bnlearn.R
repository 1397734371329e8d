# Seconds to fit a TAN and to get its posteriors, each the best of five: Rscript bnlearn.R TABLE.csv
suppressMessages(library(bnlearn))
table <- read.csv(commandArgs(trailingOnly = TRUE)[1], colClasses = "factor")
best <- function(job) min(replicate(5, system.time(job())[["elapsed"]]))
fit <- function() bn.fit(tree.bayes(table, "y"), table, method = "bayes")
model <- fit()
cat(best(fit), best(function() predict(model, table, prob = TRUE)))
