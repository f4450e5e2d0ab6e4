package severity

import "bytes"

func isCapitals(word []byte) bool { return len(word) > 0 && upper.span(word) == len(word) }

func isCalendarWord(word []byte) bool {
	switch string(word) {
	case "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
		"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun":
		return true
	default:
		return false
	}
}

// isTimeZone reports whether a word may end a time. Nearly every zone's abbreviation ends in T, as do three of
// HTTP's methods.
func isTimeZone(word []byte) bool {
	switch string(word) {
	case "AM", "PM", "UTC", "MSK", "WIB":
		return true
	case "GET", "PUT", "POST", "SET", "NOT", "GOT", "SENT", "TEST", "LAST":
		return false
	default:
		return (len(word) == 3 || len(word) == 4) && isCapitals(word) && word[len(word)-1] == 'T'
	}
}

// isThreadName recognises the threads that Log4j writes with no brackets, such as main and pool-1-thread-2.
func isThreadName(name []byte) bool {
	dash := bytes.LastIndexByte(name, '-')
	return string(name) == "main" || dash > 0 && dash+1 < len(name) && len(digit.skip(name[dash+1:])) == 0
}

// isEverydayLabel reports whether a level's word, in small letters before a colon, more often labels something else.
func isEverydayLabel(word []byte) bool {
	switch string(word) {
	case "alert", "Alert", "config", "Config", "fine", "Fine", "trace", "Trace", "emergency", "Emergency":
		return true
	default:
		return false
	}
}
