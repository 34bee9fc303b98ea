// Runs a program, with this process's environment or with one that replaces it.
package main

import "C"

import (
	"os"
	"os/exec"
)

func main() {
	command := exec.Command(os.Args[2], os.Args[3:]...)
	if os.Args[1] == "replace" {
		command.Env = []string{"PATH=/usr/bin"}
	}
	if command.Run() != nil {
		os.Exit(1)
	}
}
