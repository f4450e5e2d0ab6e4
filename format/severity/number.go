package severity

// OfNumber returns the level that a number stands for in the field.
func (f Field) OfNumber(n int64) Level {
	const lastSyslogPriority = 191
	switch {
	case n < 0:
		return None
	case f == OTelNumber:
		return ofOTel(n)
	case f == PythonNumber:
		return pick(n/10, Trace, Debug, Info, Warn, Error, Fatal)
	case f == SyslogPriority && n <= lastSyslogPriority:
		return ofSyslog(n % 8)
	case f == JournalPriority || f == BarePriority:
		return ofSyslog(n)
	case f.IsPriority():
		return None
	case f == WindowsLevel && n <= 5:
		return pick(n, Info, Fatal, Error, Warn, Info, Debug)
	case f == DotNetLevel && n <= 6:
		return pick(n, Trace, Debug, Info, Warn, Error, Fatal)
	case f == SeverityField && n == 0:
		return Fatal
	case f == SeverityField && n >= 100 && n%100 == 0: // This is Google Cloud Logging's scale.
		return pick(n/100, None, Debug, Info, Info, Warn, Error, Fatal, Fatal, Fatal)
	default:
		return ofAnyScale(n)
	}
}

// ofAnyScale tells the scale from the number's size.
func ofAnyScale(n int64) Level {
	switch {
	case n == 0: // This is syslog's emerg, but info for slog, zap and logr.
		return None
	case n < 10:
		return ofSyslog(n)
	case n < 100: // This is the scale of pino and Bunyan.
		return pick(n/10, None, Trace, Debug, Info, Warn, Error, Fatal)
	case n < 1000 && n%50 == 0: // This is Monolog's.
		return pick(n/100, None, Debug, Info, Warn, Error, Fatal, Fatal)
	case n%5000 == 0: // This is the scale of Logback and Log4j 1.
		return pick(n/10000, Trace, Debug, Info, Warn, Error, Fatal)
	default:
		return None
	}
}

func ofSyslog(n int64) Level { return pick(n, Fatal, Fatal, Fatal, Error, Warn, Info, Info, Debug) }

// ofOTel reads OpenTelemetry's scale, which has four numbers for each level, from 1.
func ofOTel(n int64) Level {
	if n < 1 || n > 24 {
		return None
	}
	return Trace + Level((n-1)/4)
}

// pick returns the level at an index, or None if there are too few.
func pick(index int64, levels ...Level) Level {
	if index >= int64(len(levels)) {
		return None
	}
	return levels[index]
}
