// Package wasi runs commands of WASI preview 1 on wazero.
package wasi
