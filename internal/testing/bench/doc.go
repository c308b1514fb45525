// Package bench measures reconsim beside a peer, in the same run. Each benchmark reports
// the ratio that matters as a metric; `make bench` runs them all.
package bench
