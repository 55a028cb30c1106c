// Package fused shows that the test for fused instructions can find one.
package fused

func Fused(a, b, c float64) float64 { return a*b + c }

func Apart(a, b, c float64) float64 { return float64(a*b) + c }
