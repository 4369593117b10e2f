# The paper's model and priors under lsirm12pl, with its adaptive proposals.
suppressPackageStartupMessages(library(lsirm12pl))
folder <- commandArgs(trailingOnly = TRUE)[1]
settings <- jsonlite::fromJSON(file.path(folder, "settings.json"))
responses <- as.matrix(read.csv(file.path(folder, "responses.csv")))
responses[is.na(responses)] <- 99  # the code that its likelihood leaves out

# lsirm1pl() would drop `adapt`, so call the function behind it.
run_chain <- function(iterations, burn_in) {
  time <- system.time(fit <- lsirm1pl_o(
    responses, niter = iterations, nburn = burn_in,
    pr_sd_beta = 2, pr_a_theta = 1, pr_b_theta = 1, adapt = list(use_adapt = TRUE)
  ))
  list(seconds = time[["user.self"]] + time[["sys.self"]], gamma = c(fit$gamma),
       sigma = c(fit$theta_sd), easiness = fit$beta, item_position = fit$w_raw)
}

set.seed(settings$seed)
invisible(run_chain(20, 10))  # loads what the package loads on first use
# Keeping only two draws leaves Procrustes matching out of the cost of a sweep.
sweep_seconds <- run_chain(settings$sweeps, settings$sweeps - 10)$seconds / settings$sweeps
# Chains take minutes, so they share the cores. Each counts its own CPU time.
chains <- parallel::mclapply(seq_len(settings$chains), function(chain) {
  set.seed(settings$seed * 1000 + chain)
  run_chain(settings$iterations, settings$burn_in)
}, mc.cores = parallel::detectCores())

by_chain <- function(name) lapply(chains, `[[`, name)
chain_seconds <- unlist(by_chain("seconds"))
result <- list(
  cpu_seconds = sum(chain_seconds), chain_seconds = I(chain_seconds),
  sweep_seconds = sweep_seconds,
  draws = sapply(c("gamma", "sigma", "easiness", "item_position"), by_chain, simplify = FALSE)
)
jsonlite::write_json(result, file.path(folder, "result.json"), auto_unbox = TRUE, digits = 8)
