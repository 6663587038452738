package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/remesh-dev/remesh/internal/base/contract"
	"github.com/remesh-dev/remesh/internal/base/words"
)

// maxTermination is well inside the 4,096 bytes that the kubelet keeps.
const maxTermination = 1024

// writeTerminationMessage leaves one line for kubectl describe. Outside a pod the file does not exist, and is not made.
func writeTerminationMessage(path string, result *contract.PassResult, err error) {
	file, openErr := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if openErr != nil {
		return
	}
	defer file.Close()
	fmt.Fprintln(file, words.Clip(words.Printable(lastWord(result, err)), maxTermination))
}

func lastWord(result *contract.PassResult, err error) string {
	if result == nil && err != nil {
		return err.Error()
	}
	if result == nil {
		return "no event called for a pass"
	}
	text := fmt.Sprintf("%s: %s (pass %s)", result.Summary.Outcome, words.Clip(result.Summary.Message, maxTermination/2), result.Summary.PassID)
	// The message already tells of the pass's own fault.
	if exit, ok := errors.AsType[*exitError](err); ok && exit.cause != nil && !errors.Is(result.Fault, exit.cause) {
		text += "; " + err.Error()
	}
	return text
}
