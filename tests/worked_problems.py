"""Problems that between them take each way to an answer."""

PROBLEMS = [
    "theta ~ Beta(2, 3); y ~ Binomial(6, theta); z ~ Binomial(4, theta); observe y = 4; find theta; find evidence;"
    "find SD(theta); find P(theta > 0.5); find mode(theta); find interval(theta, 90%); find z; find entropy(theta)",
    "x ~ proportional 1 + x on [0, 1]; y[i] ~ Bernoulli(x); observe y = [0]; find x; find median(x); "
    "observe y = [1, 1]; find x; find evidence; find P(y[next] = 1); find odds(x < 1/2)",
    "theta ~ Jeffreys on (0, oo); y[i] ~ Poisson(theta); observe y = [1, 0, 2, 1, 3]; find theta; find E(y[next])",
    "assume s > 0; assume m in Reals; assume n in {1..oo}; mu ~ Normal(m, sd=s); y[i] ~ Normal(mu, sd=2);"
    "observe y[1..n]; find mu; find mle(mu)",
    "v ~ InverseGamma(3, 2); mu ~ Normal(0, var=v); y[i] ~ Normal(mu, var=v); observe y = [1, 0.5, 2]; find mu; find v;"
    "find E(mu | v)",
    "x ~ Beta(2, 2); y[i] ~ Bernoulli(x); observe y = [1]; observe y = [0, 1]; find x; find evidence",
    "r ~ Pareto(shape=2, minimum=1); y[i] ~ Uniform(0, r); observe y = [2, 4]; find r; find evidence; find E(r)",
    "lambda ~ Exponential(rate=1); y[i] ~ Exponential(rate=lambda); w ~ Exponential(rate=lambda); observe y[1] > 2;"
    "find lambda; find w",
    "N ~ Poisson(4); y ~ Binomial(N, 0.25); observe y = 2; find N; find E(N); find P(N > 3)",
    "N ~ Uniform{1..40}; y[i] ~ Uniform{1..N}; observe y = [3, 8]; find P(N = 9); find median(N); find mode(N)",
    "theta ~ Mixture(1/2: Point(1/2), 1/2: Uniform(0, 1)); y ~ Binomial(4, theta); observe y = 3; find evidence;"
    "find P(theta = 1/2); find E(theta)",
    "x ~ Uniform(0, 1); theta ~ Uniform(0, 1); require x < theta; y ~ Bernoulli(x); observe y = 1; find x",
    "x ~ Uniform(0, 1); observe x > 0.25; find x; find evidence; find E(x)",
    "ball[i] ~ draw from {red: 3, blue: 4}; find P(ball[1] = red and ball[2] = blue); observe ball = [red, red];"
    "find evidence; find P(ball[next] = red)",
    "d[i] ~ Uniform{1..4}; find P(d[1] + d[2] = 5); find P(d[1] = 1 | d[1] + d[2] < 5); find Cov(d[1], d[1] + d[2])",
    "sky[1] ~ {wet: 0.5, dry: 0.5}; sky[i] ~ {wet: {wet: 0.7, dry: 0.2}[sky[i-1]], "
    "dry: {wet: 0.3, dry: 0.8}[sky[i-1]]};"
    "y[i] ~ Bernoulli({wet: 0.9, dry: 0.2}[sky[i]]); observe y = [1, 0]; find P(sky[1] = wet); find evidence;"
    "find P(sky[3] = dry)",
    "u ~ Bernoulli(0.3); c ~ Bernoulli(0.2 + 0.5u); e ~ Bernoulli(0.1 + 0.4c + 0.2u); observe e = 1 and u = 1;"
    "find P(c = 1); find bayes_factor(c = 1, c = 0); find evidence",
    "P(A) = 0.3; P(A or B) = 0.7; P(B | A) = 0.5; find P(A | B); find P(not A and not B); find independent(A, B)",
    "P(A) = 0.2; P(B | A) = 3*P(B | not A); find P(A | B)",
    "x ~ Exponential(rate=2); z = sqrt(x); find z; find log(x); find hdi(x, 90%)",
    "x ~ Normal(1, sd=2); find x^2; find P(abs(x) > 2); find interval(x, 90%)",
    "x ~ Exponential(rate=1); w ~ Exponential(rate=2); z = x + w; find z; find x/w",
    "x ~ Poisson(2); w ~ Poisson(3); z = x + w; find z",
    "x ~ Beta(2, 3); y ~ Binomial(5, x); observe y = 4; find E(x); find hdi(x, 80%);"
    "find bayes_factor(x > 1/2, x <= 1/2)",
    "mu ~ Normal(1, sd=2); y[i] ~ Normal(mu, sd=1); observe y = [0.5, 2]; find mu; find E(mu)",
    "h ~ {a: 0.8, b: 0.2}; x | h = a ~ Point(1/2); x | h = b ~ Uniform(0, 1); y ~ Binomial(4, x); observe y = 3;"
    "find P(h = a)",
    "lambda ~ Gamma(2, rate=1); y[i] ~ Exponential(rate=lambda); observe y = [2]; observe y[2] > 3; find lambda",
]
