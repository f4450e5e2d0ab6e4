package workload

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

const numberPrefix = "seq="

// ContainerLine is line n of a node's logs. Pods take turns to be a web server, a service that logs JSON, and a
// program that logs text of very uneven length.
func ContainerLine(r *rand.Rand, pod, n int) string {
	number := fmt.Sprintf("%s%d;", numberPrefix, n)
	switch pod % 3 {
	case 0:
		return strings.ReplaceAll(line(r), `\"`, `"`) + number
	case 1:
		return strings.Replace(VariedJSON(r, pod, n), `"msg":"`, `"msg":"`+number+" ", 1)
	default:
		text := sentence(r, words, 20+int(80*r.ExpFloat64()))
		return fmt.Sprintf("%s [%s] %s%s", pick(r, "INFO", "INFO", "WARN", "DEBUG"), pick(r, words...), text, number)
	}
}

// LineNumber returns the n of the ContainerLine in a message, or -1.
func LineNumber(message []byte) int {
	_, rest, _ := bytes.Cut(message, []byte(numberPrefix))
	digits, _, _ := bytes.Cut(rest, []byte(";"))
	n, err := strconv.Atoi(string(digits))
	if err != nil {
		return -1
	}
	return n
}
