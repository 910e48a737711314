package sandbox

// IsText reports whether a property holds plain text, which HubSpot keeps as it was written.
func (s *Sandbox) IsText(objectType, name string) bool {
	s.lock()
	defer s.unlock()
	p, _ := s.property(typeOf(objectType), name)
	return p.Type == typeString
}
