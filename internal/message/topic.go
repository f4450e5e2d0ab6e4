package message

import "errors"

const maxTopicLength = 249

var errIllegalTopic = errors.New(`a topic name has 1 to 249 letters, digits, ".", "_" or "-", and is not "." or ".."`)

// CheckTopic applies Kafka's rule for topic names.
func CheckTopic[T string | []byte](name T) error {
	if len(name) == 0 || len(name) > maxTopicLength || string(name) == "." || string(name) == ".." {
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
