RETURN EXISTS { (:Stay {id: $stay, repaired: true}) } AS repaired
