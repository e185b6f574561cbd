RETURN EXISTS { ()-[:LATEST_RISK]->() } AS found
