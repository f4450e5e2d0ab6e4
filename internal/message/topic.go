package message

import (
	"errors"
	"strings"
)

// MaxTopicLength is Kafka's limit on a topic's name.
const MaxTopicLength = 249

var errIllegalTopic = errors.New(`a topic name has 1 to 249 letters, digits, ".", "_" or "-", and is not "." or ".."`)

// CheckTopic applies Kafka's rule for topic names.
func CheckTopic[T string | []byte](name T) error {
	if len(name) == 0 || len(name) > MaxTopicLength || string(name) == "." || string(name) == ".." {
		return errIllegalTopic
	}
	for i := range len(name) {
		c := name[i]
		letter := c|0x20 >= 'a' && c|0x20 <= 'z'
		if !letter && (c < '0' || c > '9') && c != '.' && c != '_' && c != '-' {
			return errIllegalTopic
		}
	}
	return nil
}

var errUnusableTopic = errors.New(
	`a topic name has 1 to 249 printable ASCII characters, with no space and none of *?[\{}`)

// CheckForeignTopic is CheckTopic for the other services that speak Kafka's protocol, whose names may be paths or URLs.
func CheckForeignTopic(name string) error {
	unusable := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`*?[\{}`, r) }
	if len(name) == 0 || len(name) > MaxTopicLength || strings.ContainsFunc(name, unusable) {
		return errUnusableTopic
	}
	return nil
}
