//go:build tools

// Package tools keeps h2spec among the requirements when `go mod tidy` runs.
package tools

import _ "github.com/summerwind/h2spec/cmd/h2spec"
