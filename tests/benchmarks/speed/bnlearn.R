# Fit and predict, reporting as measuring.py expects: Rscript bnlearn.R LEARNER ROWS ATTRIBUTES < CODES
suppressMessages(library(bnlearn))
arguments <- commandArgs(trailingOnly = TRUE)
codes <- file("stdin", "rb")
column <- function(name) {
  values <- readBin(codes, "integer", as.integer(arguments[2]))
  states <- sort(unique(values))
  structure(match(values, states), levels = as.character(states), class = "factor")
}
table <- list2DF(sapply(c(paste0("x", seq_len(as.integer(arguments[3]))), "y"), column, simplify = FALSE))
say <- function(...) {
  cat(..., "\n")
  flush(stdout())
}
timed <- function(job) {
  say("start")
  times <- c()
  while (sum(times) < if (length(times) < 2) 1 else 0.15) {
    start <- Sys.time()
    result <- job()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
    say("done", tail(times, 1))
  }
  say("end")
  result
}
model <- timed(function() bn.fit(get(arguments[1])(table, "y"), table, method = "bayes"))
invisible(timed(function() predict(model, table, prob = TRUE)))
