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

// isCodeName recognises a name that no sentence starts with: Log4j's threads main and pool-1-thread-2, the logger
// app.db, or PostgreSQL's user@database.
func isCodeName(name []byte) bool {
	number := bytes.LastIndexByte(name, '-') + 1
	return string(name) == "main" || number > 0 && number < len(name) && len(digit.skip(name[number:])) == 0 ||
		bytes.ContainsAny(name[:len(name)-1], ".@")
}

// isEverydayName reports whether a level's word is more often a logger's name, unless it is in capitals.
func isEverydayName(word []byte) bool {
	switch string(word) {
	case "config", "Config", "log", "Log", "fine", "Fine":
		return true
	default:
		return false
	}
}

// isEverydayLabel reports whether a level's word, in small letters before a colon, more often labels something else.
func isEverydayLabel(word []byte) bool {
	switch string(word) {
	case "alert", "Alert", "trace", "Trace", "emergency", "Emergency":
		return true
	default:
		return false
	}
}
