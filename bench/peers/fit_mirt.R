# Point estimates, without standard errors, from R's mirt.
suppressPackageStartupMessages(library(mirt))
folder <- commandArgs(trailingOnly = TRUE)[1]
settings <- jsonlite::fromJSON(file.path(folder, "settings.json"))
responses <- read.csv(file.path(folder, "responses.csv"))
itemtype <- c(binary = "2PL", graded = "graded")[[settings$family]]

invisible(mirt(expand.table(LSAT7), 1, verbose = FALSE))  # loads what is loaded on first use
set.seed(1)
time <- system.time(fit <- mirt(
  responses, mirt.model(settings$syntax), itemtype = itemtype, method = settings$method,
  verbose = FALSE
))

covariance <- coef(fit, simplify = TRUE)$cov
result <- list(
  cpu_seconds = time[["user.self"]] + time[["sys.self"]],
  converged = extract.mirt(fit, "converged"),
  iterations = extract.mirt(fit, "iterations"),
  log_likelihood = extract.mirt(fit, "logLik"),
  trait_correlations = I(covariance[lower.tri(covariance)])
)
jsonlite::write_json(result, file.path(folder, "result.json"), auto_unbox = TRUE, digits = 8)
