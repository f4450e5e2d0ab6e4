package redact

import (
	"bytes"
	"net/netip"

	"kafka_go/format/byteview"
)

const longestIPv6 = len("ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255")

var (
	hexDigits   = classOf(hexChars)
	ipv6Bytes   = classOf(hexChars + ":.")
	dottedBytes = classOf(digitChars + ".")
	capitals    = classOf(upperChars)
	versionGaps = classOf(" =:")
)

// findIPv4 finds an address whose first dot follows first.
func findIPv4(text []byte, first, _ int) (start, end, resume int) {
	start = digits.runStart(text, first)
	if byteAt(text, start-1) == '%' && first-start >= len("20") {
		start += len("20")
	}
	if continuesWord(text, start) {
		return 0, 0, dottedBytes.runEnd(text, first)
	}
	end = start - 1
	for octet := range 4 {
		if octet > 0 && byteAt(text, end) != '.' {
			return 0, 0, end
		}
		number := text[end+1 : digits.runEnd(text, end+1)]
		end += 1 + len(number)
		if len(number) == 0 || len(number) > 3 || len(number) == 3 && string(number) > "255" {
			return 0, 0, end
		}
	}
	isLonger := byteAt(text, end) == '.' && digits.at(text, end+1) ||
		byteAt(text, start-1) == '.' && digits.at(text, start-2)
	if isLonger || letters.at(text, end) || isVersion(text, start, end) {
		return 0, 0, end
	}
	return start, end, end
}

// isVersion reports whether the words before four numbers say that they are one, as in "version 1.2.3.4" and
// "Chrome/120.0.0.0".
func isVersion(text []byte, start, end int) bool {
	if quotes.at(text, start-1) && byteAt(text, start-2) == '=' {
		start--
	}
	if byteAt(text, start-1) != '/' {
		return hasSuffixFold(text[:versionGaps.runStart(text, start)], "version")
	}
	product := letters.runStart(text, start-1)
	return capitals.at(text, product) && !nameBytes.at(text, product-1) && byteAt(text, product-1) != '/' &&
		byteAt(text, end) != ':'
}

// findIPv6 finds an address around the colon at first.
func findIPv6(text []byte, first, _ int) (start, end, resume int) {
	start, resume = ipv6Bytes.runStart(text, first), ipv6Bytes.runEnd(text, first)
	// The run may begin with the end of a label, as in "src:fe80::1", or of a sentence.
	for range 3 {
		end = ipv6End(text, start, resume)
		if end > 0 {
			return start, end, resume
		}
		start = hexDigits.runEnd(text, start) + 1
		if start >= resume {
			break
		}
	}
	return 0, 0, resume
}

// ipv6End returns the end of an address that starts at start, and ends at limit or before a last part that is not
// its own, such as a port. It returns 0 if there is none.
func ipv6End(text []byte, start, limit int) int {
	run := text[start:limit]
	// Addresses in use start in one of these ways. MAC addresses, fingerprints and times do not.
	if hexDigits.runEnd(run, 0) != 4 && !hasPrefix(run, "::") && !hasPrefix(run, "0:") && !hasPrefix(run, "64:ff9b") {
		return 0
	}
	if alnums.at(text, start-1) {
		return 0
	}
	for range 3 {
		if !alnums.at(text, start+len(run)) && isIPv6(run) {
			return start + len(run)
		}
		run = run[:max(bytes.LastIndexAny(run, ":."), 0)]
	}
	return 0
}

// isIPv6 asks for a digit, because a name in C++ or Rust, such as Face::add, may have only the letters a to f.
func isIPv6(text []byte) bool {
	if len(text) > longestIPv6 || !bytes.ContainsAny(text, digitChars) {
		return false
	}
	address, err := netip.ParseAddr(byteview.String(text))
	return err == nil && address.Is6()
}
