package cloudevent

import (
	"fmt"
	"os"
	"strings"
)

// ReadToken reads a file that holds the bearer token that goes with events.
func ReadToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := string(Unmarked(data))
	if token == "" || strings.ContainsAny(token, "\r\n") {
		return "", fmt.Errorf("%s does not hold one line of text", path)
	}
	return token, nil
}
