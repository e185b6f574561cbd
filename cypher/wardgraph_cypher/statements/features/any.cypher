RETURN EXISTS { (:Feature) } AS found
